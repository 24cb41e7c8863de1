"""A season's front page: who won each round, and each team's path through them."""

from collections.abc import Mapping, Sequence

from wattmark.core.leaderboard import Row
from wattmark.core.season import Round, Season
from wattmark.reports.certainty import MARK_MEANINGS, mark, verdict
from wattmark.reports.entry_pages import addresses
from wattmark.reports.pages import Page
from wattmark.reports.panels.parts import Facts, Panel, Section
from wattmark.reports.standings import explained
from wattmark.reports.tables import Cell, Rich, TextTable

PODIUM = 3


def season_page(season: Season, folders: Mapping[str, str], links: Sequence[tuple[str, str]]) -> Page:
    """`folders` holds each round's site, by its name."""
    if not season.rounds:
        return Page(season.title, "No round has been published yet.", links=links)
    rounds = [_round_panel(round, folders[round.name]) for round in season.rounds]
    paths = [Panel("", _paths(season, folders), wide=True)] if any(round.rows for round in season.rounds) else []
    sections = [Section("Rounds", rounds), Section("Each team's path", paths, "A rank leads to that entry's page.")]
    return Page(season.title, season.rounds[0].board.rules.summary, sections, links=links)


def _figure(round: Round, row: Row) -> str:
    metric = round.board.glossary[round.board.rules.ranked_by]
    return f"{metric.heading()} {metric.format(row.entry.metrics[metric.key])}"


def _round_panel(round: Round, folder: str) -> Panel:
    groups = round.board.groups()
    podium = [
        (f"Rank {row.rank}" + f" ({name})" * (len(groups) > 1), f"{row.entry.name}, with {_figure(round, row)}")
        for name, rows in groups.items()
        for row in rows[:PODIUM]
        if row.rank
    ]
    answer = verdict(round.board, round.rows) if len(groups) == 1 else None
    body = Facts(
        podium, [] if podium else ["Nobody is ranked yet."], [(f"Standings of {round.name}", f"{folder}/index.html")]
    )
    return Panel(
        round.name, body, f"{round.terms} {f'Is first really ahead of second? {answer}' if answer else ''}".strip()
    )


def _paths(season: Season, folders: Mapping[str, str]) -> TextTable:
    """A row for each team on each target. The best of the latest round come first."""
    several = len({row.entry.target for round in season.rounds for row in round.rows} - {None}) > 1
    paths: dict[Rich, list[Cell]] = {}
    for place, round in reversed(list(enumerate(season.rounds))):
        pages = addresses(round.board)
        for row in round.rows:
            team = Rich(row.entry.name, note=f"on {row.entry.target}" if several and row.entry.target else "")
            text = f"Rank {row.rank} {mark(row)}".strip() if row.rank else "Not ranked"
            note = "; ".join([_figure(round, row) if row.rank else explained(row), *row.entry.remarks])
            cell = Rich(text, f"{folders[round.name]}/{pages[id(row)]}", note, row.rank)
            paths.setdefault(team, ["no entry"] * len(season.rounds))[place] = cell
    used = {mark(row) for round in season.rounds for row in round.rows}
    notes = [f"{sign} marks an entry where {meaning}." for sign, meaning in MARK_MEANINGS.items() if sign in used]
    notes += dict.fromkeys(_meaning(round) for round in season.rounds)
    columns = ["Team", *(round.name for round in season.rounds)]
    return TextTable("", columns, [[team, *path] for team, path in paths.items()], notes)


def _meaning(round: Round) -> str:
    rules, metric = round.board.rules, round.board.glossary[round.board.rules.ranked_by]
    return str(rules.formula) if rules.formula else f"{metric.label}: {metric.definition}"
