from jaxbandit.host.jaxprs import equations


def unordered_scatters(program):
    """The steps whose floats a GPU would combine in any order."""
    return [
        step
        for step in equations(program.jaxpr)
        if step.primitive.name.replace("_", "-") in ("scatter-add", "scatter-sub", "scatter-mul")
        and step.outvars[0].aval.dtype.kind == "f"
        and not step.params["unique_indices"]
        and step.invars[1].aval.size > step.invars[1].aval.shape[-1]  # more than one index
    ]
