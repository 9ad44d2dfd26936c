from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("replay", "0002_job_kinds")]

    operations = [migrations.AddField("replay", "deleted", models.BooleanField(default=False))]
