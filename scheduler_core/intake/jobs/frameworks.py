"""Kueue's integrations, as `integrations.frameworks` names them."""

FRAMEWORKS = {
    "AppWrapper": "workload.codeflare.dev/appwrapper",
    "Deployment": "deployment",
    "JAXJob": "kubeflow.org/jaxjob",
    "Job": "batch/job",
    "JobSet": "jobset.x-k8s.io/jobset",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/leaderworkerset",
    "MPIJob": "kubeflow.org/mpijob",
    "PaddleJob": "kubeflow.org/paddlejob",
    "Pod": "pod",
    "PyTorchJob": "kubeflow.org/pytorchjob",
    "RayCluster": "ray.io/raycluster",
    "RayJob": "ray.io/rayjob",
    "RayService": "ray.io/rayservice",
    "SparkApplication": "sparkoperator.k8s.io/sparkapplication",
    "StatefulSet": "statefulset",
    "TFJob": "kubeflow.org/tfjob",
    "TrainJob": "trainer.kubeflow.org/trainjob",
    "XGBoostJob": "kubeflow.org/xgboostjob",
}
