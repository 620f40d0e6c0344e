"""``jaxbandit maximize`` and ``jaxbandit cover``."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal

import typer

import jaxbandit as jb
from jaxbandit.cli import cluster
from jaxbandit.cli import graph_options as options
from jaxbandit.cli.output import AsJson, Rng, note, show_fields, show_table

Count = Annotated[int | None, typer.Option("-k", help="The most to choose.")]
Budget = Annotated[float | None, typer.Option(help="The most that the choice may cost.")]


def maximize(
    path: options.GraphFile,
    k: Count = None,
    algorithm: Annotated[
        str, typer.Option(help="opim_c, imm, celf, greedy, degree_discount or degree.")
    ] = "opim_c",
    eps: Annotated[float, typer.Option(help="Certify 1 - 1/e - eps of the best spread.")] = 0.1,
    delta: Annotated[
        float | None,
        typer.Option(
            help="The chance that the ratio is wrong. By default 1 / nodes, at most 0.01."
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Reverse sets for celf and greedy; for opim_c, the least.")
    ] = None,
    costs: Annotated[Path | None, typer.Option(help="A file of node, cost.")] = None,
    budget: Budget = None,
    values: options.Values = None,
    candidates: Annotated[
        Path | None, typer.Option(help="A file of the nodes to pick from.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw spread against k: a PNG or PDF.")] = None,
    model: options.Model = "ic",
    undirected: options.Undirected = False,
    weights: options.Weights = None,
    keep_parallel: options.KeepParallel = False,
    header: options.Header = None,
    rng: Rng = 0,
    distributed: cluster.Distributed = False,
    coordinator: cluster.Coordinator = None,
    processes: cluster.Processes = None,
    process_id: cluster.ProcessId = None,
    as_json: AsJson = False,
) -> None:
    """Choose the seeds with the largest spread, and certify them."""
    from jaxbandit.graphs.reading import read_node_values, read_seeds

    if plot is not None:
        from jaxbandit.host.drawing import check_figure_path

        check_figure_path(plot)
    reports = cluster.join(distributed, coordinator, processes, process_id)
    graph, key = options.load(path, undirected, weights, keep_parallel, header, rng)
    options.say_what_was_read(path, graph)
    best = jb.maximize_influence(
        key,
        graph,
        k,
        model=model,
        algorithm=algorithm.lower().replace("-", "_"),
        eps=eps,
        delta=delta,
        samples=samples,
        costs=None if costs is None else read_node_values(graph, costs, "cost"),
        budget=budget,
        values=None if values is None else read_node_values(graph, values),
        candidates=None if candidates is None else read_seeds(graph, candidates, "candidate"),
    )
    if not reports:
        return
    names = ["spread", "stderr", "ratio", "delta", "algorithm", "samples"]
    fields = {name: getattr(best, name) for name in names + ["cost"] * (budget is not None)}
    if as_json:
        show_fields({"seeds": best.seeds, "gains": best.gains, **fields, "notes": best.notes}, True)
    else:
        show_table(best.steps)
        print()
        show_fields(fields, False)
    for remark in best.notes:
        note(remark)
    if plot is not None:
        best.plot(plot)
        note(f"wrote {plot}")


def cover(
    path: Annotated[Path, typer.Argument(metavar="SETS", help="A file with one set a line.")],
    k: Count = None,
    costs: Annotated[Path | None, typer.Option(help="A file of set, cost.")] = None,
    budget: Budget = None,
    weights: Annotated[
        Path | None, typer.Option(help="A file of element, weight. Others count for 0.")
    ] = None,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="Choose elements, to meet the most lines.")
    ] = False,
    layout: Annotated[
        Literal["lines", "orlib"] | None, typer.Option(help="The layout, where it is ambiguous.")
    ] = None,
    header: options.Header = None,
    as_json: AsJson = False,
) -> None:
    """Choose the sets that cover the most. A set is named by its line number."""
    from jaxbandit.graphs.reading import read_values

    sets = jb.read_sets(path, layout=layout, header=header)
    sets = sets.transposed() if transpose else sets
    for remark in (f"{sets.num_sets:,} sets over {sets.num_elements:,} elements", *sets.notes):
        note(f"{path}: {remark}")
    best = jb.maximize_coverage(
        sets,
        k,
        costs=None if costs is None else read_values(sets.set_labels, costs, "cost", "set"),
        budget=budget,
        weights=None
        if weights is None
        else read_values(sets.element_labels, weights, "weight", "element"),
    )
    fields = {name: value for name, value in dataclasses.asdict(best).items() if value is not None}
    show_fields(fields, as_json)
