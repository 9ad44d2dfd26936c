from dashboard.answers.upgrade import UPGRADE

QUESTIONS = (UPGRADE,)

urlpatterns = [route for question in QUESTIONS for route in question.routes()]
