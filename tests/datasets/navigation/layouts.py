"""Writes small navigation datasets and results."""

import csv

from PIL import Image

HEADER = "sequence,file,steering,collision"


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(str, lines)), encoding="utf-8")
    return path


def write_frames(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.new("L", (324, 244)).save(folder / name)


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_outputs(path, rows, model):
    """One model's columns of a reference table, as a results file."""
    columns = ("sequence", "file", f"{model}_steer", f"{model}_coll")
    return write_lines(path, HEADER, *(",".join(row[column] for column in columns) for row in rows))


def in_our_keys(expected):
    official = expected["official"]
    if "evas" in official:
        return {"eva": official["evas"], "rmse": official["rmse"]}
    figures = {"accuracy": official["ave_accuracy"], "precision": official["precision"], "f1": official["f_score"]}
    return {**figures, "recall": expected["true_recall"]}
