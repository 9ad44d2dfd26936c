"""The kinds of job that Kueue turns into Workloads.

Each spec follows `PodSets` of its integration in Kueue's pkg/controller/jobs. To add a kind,
write a `KindSpec` for it and give it a line here. Pods are in job.py, since one Workload may
take several of them.
"""

from scheduler_core.intake.jobs import builtin, kubeflow, ray
from scheduler_core.intake.jobs.appwrapper import AppWrapperSpec
from scheduler_core.intake.jobs.spark import SparkApplicationSpec
from scheduler_core.intake.jobs.spec import KindSpec
from scheduler_core.intake.jobs.trainer import TRAINER_GROUP, TrainJobSpec

# By API group and kind.
JOB_KINDS: dict[tuple[str, str], type[KindSpec]] = {
    ("apps", "Deployment"): builtin.ReplicasSpec,
    ("apps", "StatefulSet"): builtin.StatefulSetSpec,
    ("batch", "CronJob"): builtin.CronJobSpec,
    ("batch", "Job"): builtin.JobSpec,
    ("jobset.x-k8s.io", "JobSet"): builtin.JobSetSpec,
    ("kubeflow.org", "JAXJob"): kubeflow.JaxSpec,
    ("kubeflow.org", "MPIJob"): kubeflow.MpiSpec,
    ("kubeflow.org", "PaddleJob"): kubeflow.PaddleSpec,
    ("kubeflow.org", "PyTorchJob"): kubeflow.PyTorchSpec,
    ("kubeflow.org", "TFJob"): kubeflow.TensorFlowSpec,
    ("kubeflow.org", "XGBoostJob"): kubeflow.XgBoostSpec,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): builtin.LeaderWorkerSetSpec,
    ("ray.io", "RayCluster"): ray.RayClusterSpec,
    ("ray.io", "RayJob"): ray.RayJobSpec,
    ("ray.io", "RayService"): ray.RayServiceSpec,
    ("sparkoperator.k8s.io", "SparkApplication"): SparkApplicationSpec,
    (TRAINER_GROUP, "TrainJob"): TrainJobSpec,
    ("workload.codeflare.dev", "AppWrapper"): AppWrapperSpec,
}
