"""`python -m benchmarks.peers.got10k FOLDER REPORTS`: the toolkit's report on all trackers at once."""

import json
import os
import sys

from got10k.experiments import ExperimentGOT10k

KEYS = {"ao": "ao", "sr50": "sr", "toolkit_fps": "speed_fps"}


def main(folder: str, reports: str) -> None:
    experiment = ExperimentGOT10k(folder, subset="val", result_dir=f"{folder}/results", report_dir=reports)
    report = experiment.report(sorted(os.listdir(experiment.result_dir)))
    print(json.dumps({f"{name} {key}": report[name]["overall"][KEYS[key]] for name in report for key in KEYS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
