"""A season's site, with each team's path through the rounds, and the feedback that is safe to send to a team."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wattmark.core.leaderboard import Row
from wattmark.core.season import Outcome, Round, Season
from wattmark.files.folders import folder_name
from wattmark.files.writing import write_text
from wattmark.ranking.verdicts import ENERGY_MEASURES
from wattmark.reports.site import write_site, write_tables
from wattmark.reports.standings import explained, fullest_key, shown_keys
from wattmark.reports.tables import one_line


def write_rounds(season: Season, folder: Path, *, pages: bool) -> None:
    places = {round.name: folder_name(round.name) for round in season.rounds}
    links = [(name, f"{place}/index.html") for name, place in places.items()]
    for round in season.rounds:
        if pages:
            write_site(
                round.board,
                folder / places[round.name],
                links=[(title, f"../{href}") for title, href in [("Season", "index.html"), *links]],
            )
        else:
            write_tables(round.board, folder / places[round.name])
    if pages:
        from wattmark.reports.pages import write_page
        from wattmark.reports.season_page import season_page

        write_page(folder, season_page(season, places, [("Season", "index.html"), *links]))


def write_feedback(rounds: Sequence[Round], folder: Path) -> None:
    """`TEAM/uploads.txt`, and beside it the log of each check on generated frames."""
    reports: dict[str, list[str]] = {}
    for round in rounds:
        entries, by_team = [row.entry for row in round.rows], dict[str, list[Outcome]]()
        keys = shown_keys(round.board, entries, ("fps", "power_w", fullest_key(entries, *ENERGY_MEASURES)))
        for outcome in round.outcomes:
            by_team.setdefault(outcome.team, []).append(outcome)
        for team, outcomes in by_team.items():
            lines = reports.setdefault(team, [])
            lines += [f"Round {round.name}. {round.terms}", ""]
            for number, outcome in enumerate(outcomes, start=1):
                lines += _outcome_lines(round, outcome, keys)
                if outcome.check:
                    log = f"{folder_name(round.name)}/{number}-{folder_name(outcome.upload)}.log"
                    write_text(folder / team / log, outcome.check + "\n")
                    lines.append(f"  Its check on generated frames is in {log}.")
                lines.append("")
    for team, lines in reports.items():
        write_text(folder / team / "uploads.txt", "\n".join(map(one_line, lines)))


def _outcome_lines(round: Round, outcome: Outcome, keys: Sequence[str]) -> Iterator[str]:
    """Of the dataset's frames, only the outcome and the figures that the board shows."""
    seen = f", {outcome.time:%Y-%m-%d %H:%M:%S} UTC, SHA-256 {outcome.sha256}" if outcome.time else ""
    yield f"{outcome.upload}{seen}"
    if outcome.refused:
        yield f"  Not run: it {outcome.refused}."
    # A team that has the baseline's name is shown with a suffix.
    named = (row for row in round.rows if row.entry.name in (outcome.team, f"{outcome.team} (team)"))
    rows = [row for row in named if outcome.counts and row.entry.upload == outcome.upload]
    for row in rows or [Row("", None, entry) for entry in outcome.entries]:
        entry, glossary = row.entry, round.board.glossary
        figures = [
            f"{glossary[key].heading()} {glossary[key].format(entry.metrics[key])}"
            for key in keys
            if entry.metrics.get(key) is not None
        ]
        standing = f"rank {row.rank}" if row.rank else explained(row) or "it ran"
        yield f"  {'Counts' if outcome.counts else 'Does not count'}. On {entry.target}: {standing}."
        yield from (f"  {words}" for words in (", ".join(figures), *entry.remarks) if words)
