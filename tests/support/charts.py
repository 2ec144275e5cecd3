"""Every run writes a page, and most tests' runs give the same few charts."""

import pickle

from grounding_meter_env.reports import drawing


def draw_each_chart_once():
    """A chart that differs in anything is still drawn by matplotlib."""
    render, drawn = drawing.render, {}

    def remembered(*arguments, **options):
        key = pickle.dumps((arguments, options))
        if key not in drawn:
            drawn[key] = render(*arguments, **options)
        return drawn[key]

    drawing.render = remembered
