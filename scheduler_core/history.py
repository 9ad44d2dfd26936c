"""What a controller log, Events or a watch stream say really happened."""

from scheduler_core.objects.meta import Part


class History(Part, kw_only=True, frozen=True):
    pass
