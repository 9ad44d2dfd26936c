"""How much input is taken. Each limit is far above real use, and is listed in docs/inputs.md."""

MAX_FILE_BYTES = 1024**3  # All dumps and manifests together, once unpacked.
MAX_STREAMED_BYTES = 16 * 1024**3  # With logs, which are never held. Each layer of packing counts.
MAX_PACKING_RATIO = 200  # Unpacked to packed, for all but dumps and manifests. Kueue's logs are under 30.
ANY_RATIO_BYTES = 128 * 1024**2  # Up to here, input may be packed as tightly as it likes.
MAX_FILES = 50_000  # Archive members included.
MAX_LINES = 40_000_000  # Of one YAML file.
MAX_MARKDOWN_BYTES = 64 * 1024**2  # One text with code blocks.
MAX_PIECES = 50_000  # Code blocks, heredocs and commands in one file.
MAX_ARCHIVE_DEPTH = 4  # A .tar.gz is two levels.
MAX_OBJECTS = 500_000
MAX_OBJECT_BYTES = 16 * 1024**2  # One object in JSON. The API server stores at most 1.5 MB.
MAX_OBJECT_VALUES = 4_000_000  # One object in YAML, which may be a Scenario with all its events.
MAX_NESTING = 100
MAX_ALIASED_VALUES = 2_000_000  # What the aliases of one file stand for.
MAX_MANIFEST_WORKLOADS = 200_000  # What all manifests together expand to.
MAX_PROBLEMS = 100  # Reading stops here, as more would not help.
