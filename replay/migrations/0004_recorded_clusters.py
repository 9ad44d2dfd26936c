import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import replay.models


class Migration(migrations.Migration):
    dependencies = [
        ("replay", "0003_replay_deleted"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RecordedWorkload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.TextField()),
                ("key", models.TextField()),
                ("job", models.TextField()),
                ("queue", models.TextField()),
                ("admitted", models.FloatField(null=True)),
                ("last", models.FloatField()),
                ("is_gone", models.BooleanField()),
                ("story", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("end", models.BigIntegerField()),
                ("first", models.FloatField()),
                ("last", models.FloatField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.AlterField(
            model_name="blob",
            name="replay",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="blobs", to="replay.replay"
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="replay",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="replay.replay"
            ),
        ),
        migrations.AlterField(
            model_name="replay",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="%(class)ss",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="RecordedCluster",
            fields=[
                (
                    "id",
                    models.CharField(default=replay.models.new_id, max_length=20, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=200)),
                ("created", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("shared_with_team", models.BooleanField(default=False)),
                ("link_key", models.CharField(default="", max_length=64)),
                ("size", models.BigIntegerField(default=0)),
                ("deleted", models.BooleanField(default=False)),
                ("identity", models.TextField(null=True, unique=True)),
                ("address", models.TextField()),
                ("format", models.IntegerField()),
                ("since", models.FloatField()),
                ("until", models.FloatField(null=True)),
                ("changes", models.BigIntegerField(default=0)),
                ("cursors", models.JSONField(default=dict)),
                ("gaps", models.JSONField(default=list)),
                ("upgrades", models.JSONField(default=list)),
                ("problems", models.JSONField(default=dict)),
                ("checked", models.FloatField(null=True)),
                ("checks", models.IntegerField(default=0)),
                ("epoch", models.IntegerField(default=0)),
                ("due", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-created",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("at", models.FloatField()),
                ("data", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checkpoints",
                        to="replay.recordedcluster",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="blob",
            name="cluster",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="blobs",
                to="replay.recordedcluster",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="cluster",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="replay.recordedcluster"
            ),
        ),
        migrations.AddConstraint(
            model_name="blob",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_cluster_blob_a_name"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("cluster", "key"), name="one_cluster_job_a_key"),
        ),
        migrations.AddField(
            model_name="recordedworkload",
            name="cluster",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="workloads", to="replay.recordedcluster"
            ),
        ),
        migrations.AddField(
            model_name="segment",
            name="cluster",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="segments", to="replay.recordedcluster"
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("cluster", "position"), name="one_checkpoint_a_place"),
        ),
        migrations.AddIndex(
            model_name="recordedworkload",
            index=models.Index(fields=["cluster", "queue", "admitted"], name="workload_by_admission"),
        ),
        migrations.AddConstraint(
            model_name="recordedworkload",
            constraint=models.UniqueConstraint(fields=("cluster", "uid"), name="one_workload_a_uid"),
        ),
        migrations.AddIndex(
            model_name="segment",
            index=models.Index(fields=["cluster", "last", "first", "position", "end"], name="segment_by_time"),
        ),
        migrations.AddConstraint(
            model_name="segment",
            constraint=models.UniqueConstraint(fields=("cluster", "end"), name="one_segment_a_place"),
        ),
    ]
