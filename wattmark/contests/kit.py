"""`export kit`: a contest's rules in words, a working submission, and the commands that score it as the organiser will.

It is made without opening the contest's dataset, and so cannot hold anything of it.
"""

import os
import shlex
import shutil
from pathlib import Path

from wattmark.contests.contest_file import Contest, read_contest
from wattmark.core.errors import InputError, listed
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.core.version import VERSION
from wattmark.files.writing import new_zip, require_new_zip, write_text
from wattmark.ranking.formulas import formula_keys, glossary_of
from wattmark.reports.tables import markdown_text
from wattmark.submissions.loading import name_or_path, open_submission
from wattmark.submissions.packages import Wheels
from wattmark.submissions.packed_files import copy_files


def export_kit(file: AnyPath, out: AnyPath, *, submission: AnyPath | None = None) -> None:
    """Write `out`, which must be new. `submission` is a folder to start teams from, in place of the task's own."""
    out = Path(out)
    require_new_zip(out)
    contest = read_contest(Path(file), out)
    task = contest.rules.task
    if not (submission or task.starter):
        raise InputError(f"the task {task.name} has no submission to start from; give one with --submission")
    with new_zip(out) as kit:
        source = name_or_path(os.fspath(submission)) if submission else str(task.starter)
        with open_submission(
            source, leave_out=[contest.dataset_of(round) for round in (None, *contest.file.round)]
        ) as opened:
            copy_files(opened.files, kit / "submission")
        write_text(kit / "README.md", _readme(contest, _write_practice(contest.rules, kit / "practice")))


def _write_practice(rules: Rules, folder: Path) -> bool:
    """Whether these rules can read the task's generated data."""
    if rules.task.write_practice:
        rules.task.write_practice(folder)
        try:
            rules.formats.read_truth(folder, ReadOptions())
        except InputError:
            shutil.rmtree(folder)
    return folder.exists()


def _readme(contest: Contest, has_practice: bool) -> str:
    file, rules, glossary = contest.file, contest.rules, glossary_of(contest.rules)
    metrics = (
        glossary[key]
        for key in dict.fromkeys(
            [rules.accuracy, *formula_keys(rules), *(bound.metric for bound in contest.requirements)]
        )
    )
    limits = contest.pools[0].settings.limits(2**62)
    wheels = [path.name for paths in Wheels(contest.wheels).by_package.values() for path in paths]
    bounds = [f"To rank, an entry must meet `{bound}`." for bound in contest.requirements]
    if contest.accuracy_floor:
        bounds.append(
            f"An entry whose `{rules.accuracy}` misses {contest.accuracy_floor:g} cannot outrank one that reaches it."
        )
    time = (
        f"{file.timeout:g} s in all"
        if file.timeout
        else f"{limits['setup_s']} s to load and {limits['call_s']} s a call"
    )
    paragraphs = [
        f"# {markdown_text(file.title)}",
        "## The rules",
        f"The rules are `{rules.name}`, in Wattmark {VERSION}. {markdown_text(rules.summary)} {rules.timing}",
        f"The total is `{rules.formula.text}`, and the {'lowest' if rules.formula.lowest_wins else 'highest'} wins."
        if rules.formula
        else "",
        "\n".join(f"- `{metric.key}`: {markdown_text(metric.meaning)}" for metric in metrics),
        " ".join(bounds),
        f"Submissions run on {markdown_text(listed(pool.name for pool in contest.pools))}, with no network. "
        f"They get {time}, and up to {int(limits['memory_bytes'] or 0) >> 20:,} MiB of memory.",
        "\n".join(f"- Round {markdown_text(round.name)}: {round.terms}" for round in file.round if round.publish),
        "## Your submission",
        "`submission` works as it is. Change its code and `submission.toml`, and upload it as a zip. "
        f"In short:\n\n    {rules.task.contract}",
        "List the packages that you need in `requirements.txt`. They must be on the target already"
        + (f", or among these wheels: {markdown_text(', '.join(wheels))}." if wheels else "."),
        "## Scoring it",
        "`practice` is generated, and only shows that the commands work; put labelled data of your own in its place."
        if has_practice
        else "Put labelled data of your own in a folder `practice` first.",
        f"```sh\n{_commands(contest)}\n```",
        "Add `--target ssh://BOARD` to run on a board, and `--wheels DIR` for your requirements. "
        "A total that uses the other entries' figures is known only on the leaderboard.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _commands(contest: Contest) -> str:
    file, rules = contest.file, contest.rules
    stands_alone = not formula_keys(rules, "baseline")
    values = {
        "--iou": file.iou,
        "--formula": file.formula if stands_alone else None,
        "--batch-frames": file.batch_frames,
        "--mean-energy": file.mean_energy if stands_alone else None,
        "--timeout": file.timeout,
        "--memory-limit": file.memory_limit,
        "--warm-up": file.warm_up,
    }
    words = [word for option, value in values.items() if value is not None for word in (option, str(value))]
    words += ["--lowest-wins"] if file.lowest_wins and stands_alone else []
    words += [] if file.decoding_timed is None else [f"--{'' if file.decoding_timed else 'no-'}decoding-timed"]
    run = ["wattmark", "run", rules.name, "practice", "submission", "--out", "record", "--overwrite", *words]
    return f"{shlex.join(['wattmark', 'check', 'submission', '--rules', rules.name])}\n{shlex.join(run)}"
