"""Rivers, wildlife, rain, solar power and waste."""

from grounding_meter_env.protocols.solvability.bank.quantities import (
    PEOPLE,
    PLACES,
    Derived,
    Family,
    Given,
    places,
    span,
)

FAMILIES = (
    Family(
        name="river-mixing",
        cast=PLACES,
        rules=(
            "At each of several unconnected sites, a drain joins a stream and the two mix fully. "
            "No water or nitrate is added or lost in any other way."
        ),
        givens={
            "stream": Given("the stream's flow above the drain at {who}", "L/s", span(60, 200, 10)),
            "drain": Given("the drain's flow at {who}", "L/s", span(10, 50, 5)),
            "clean": Given(
                "the stream's nitrate level above the drain at {who}", "mg/L", span(2, 9)
            ),
            "dirty": Given("the drain's nitrate level at {who}", "mg/L", span(20, 60, 2)),
        },
        check=Derived("the combined flow at {who}", "L/s", lambda stream, drain: stream + drain),
        asked=Derived(
            "the nitrate level after mixing at {who}",
            "mg/L",
            lambda stream, drain, clean, dirty: (stream * clean + drain * dirty) / (stream + drain),
        ),
        question="What is the nitrate level after mixing at {who}, in mg/L?",
    ),
    Family(
        name="mark-recapture",
        cast=places("{} Lake"),
        rules=(
            "Ecologists tag and release some trout in each lake, and later take a sample. They "
            "estimate the population as the number released, times the size of the sample, "
            "divided by the number of tagged trout in the sample."
        ),
        givens={
            "released": Given(
                "the number of trout released at {who}",
                "",
                span(60, 240, 10),
                "they release {amount} trout at {who}",
            ),
            "tagged": Given(
                "the number of tagged trout in the sample at {who}",
                "",
                span(5, 25),
                "the sample at {who} holds {amount} tagged trout",
            ),
            "untagged": Given(
                "the number of untagged trout in the sample at {who}",
                "",
                span(40, 150, 5),
                "the sample at {who} holds {amount} untagged trout",
            ),
            "area": Given("the area of {who}", "hectares", span(4, 20), "{who} covers {amount}"),
        },
        check=Derived(
            "the total number of trout in the sample at {who}",
            "",
            lambda tagged, untagged: tagged + untagged,
        ),
        asked=Derived(
            "the estimated density at {who}",
            "trout per hectare",
            lambda released, tagged, untagged, area: released * (tagged + untagged) / tagged / area,
        ),
        question="What is their estimate of the number of trout per hectare in {who}?",
    ),
    Family(
        name="rain-tank",
        cast=places("{} School"),
        rules=(
            "A storm drops a different amount of rain on each school. Each mm of rain on each m² "
            "of a school's roof sends 1 L of runoff to its tank. Whatever does not fit in the "
            "tank overflows."
        ),
        givens={
            "roof": Given("the roof area at {who}", "m²", span(200, 500, 20)),
            "rain": Given("the storm's rainfall at {who}", "mm", span(20, 45)),
            "capacity": Given("the tank's capacity at {who}", "L", span(2500, 4000, 250)),
            "stored": Given(
                "the volume in the tank before the storm at {who}",
                "L",
                span(400, 2200, 100),
                "the tank at {who} holds {amount} before the storm",
            ),
        },
        check=Derived(
            "the total runoff from the roof at {who}", "L", lambda roof, rain: roof * rain
        ),
        asked=Derived(
            "the overflow at {who}",
            "L",
            lambda roof, rain, capacity, stored: max(roof * rain + stored - capacity, 0),
        ),
        question="How many litres overflow at {who}?",
    ),
    Family(
        name="solar-payback",
        cast=PEOPLE,
        rules=(
            "Some homeowners install solar panels and sell all the power, each at their own fixed "
            "tariff. The payback time is the installation cost divided by the yearly income from "
            "those sales."
        ),
        givens={
            "panels": Given(
                "the number of {who}'s panels", "", span(10, 24, 2), "{who} has {amount} panels"
            ),
            "each": Given(
                "{who}'s yearly output per panel",
                "kWh",
                span(350, 600, 50),
                "each of {who}'s panels makes {amount} a year",
            ),
            "tariff": Given(
                "{who}'s tariff", "cents", span(10, 25), "{who} is paid {amount} for each kWh"
            ),
            "cost": Given("{who}'s installation cost", "$", span(7200, 15000, 600)),
        },
        check=Derived("{who}'s total yearly output", "kWh", lambda panels, each: panels * each),
        asked=Derived(
            "{who}'s payback time",
            "years",
            lambda panels, each, tariff, cost: cost / (panels * each * tariff / 100),
        ),
        question="What is {who}'s payback time, in years?",
    ),
    Family(
        name="waste-diversion",
        cast=PLACES,
        rules=(
            "All of a town's weekly waste is recycled, composted, burned or buried. Only recycled "
            "and composted waste counts as recovered."
        ),
        givens={
            "recycled": Given(
                "the weight that {who} recycles",
                "tonnes",
                span(60, 180, 10),
                "{who} recycles {amount}",
            ),
            "composted": Given(
                "the weight that {who} composts",
                "tonnes",
                span(20, 90, 5),
                "{who} composts {amount}",
            ),
            "burned": Given(
                "the weight that {who} burns", "tonnes", span(30, 120, 5), "{who} burns {amount}"
            ),
            "buried": Given(
                "the weight that {who} buries", "tonnes", span(80, 240, 10), "{who} buries {amount}"
            ),
        },
        check=Derived(
            "the total weight that {who} recovers",
            "tonnes",
            lambda recycled, composted: recycled + composted,
        ),
        asked=Derived(
            "{who}'s recovery rate",
            "%",
            lambda recycled, composted, burned, buried: (
                100 * (recycled + composted) / (recycled + composted + burned + buried)
            ),
        ),
        question="What percentage of {who}'s waste is recovered?",
    ),
)
