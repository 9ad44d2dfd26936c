from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
EXAMPLES = ROOT / "dashboard" / "viewer" / "examples"
