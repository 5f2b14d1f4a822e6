"""Markdown tables, in which a fraction is shown as a percentage."""


def row(*cells):
    shown = (f"{100 * cell:.2f}" if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def interval(gain):
    return "{:+.2f} ({:+.2f} to {:+.2f})".format(
        *(100 * x for x in (gain.difference, *gain.interval))
    )
