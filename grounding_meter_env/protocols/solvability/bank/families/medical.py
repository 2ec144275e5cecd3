"""Doses, fluids, the heart and screening."""

from grounding_meter_env.protocols.solvability.bank.quantities import (
    PEOPLE,
    Derived,
    Family,
    Given,
    places,
    span,
)

FAMILIES = (
    Family(
        name="drug-course",
        cast=PEOPLE,
        rules=(
            "A ward doses an antibiotic by weight: a single dose is the patient's weight times "
            "their prescribed rate."
        ),
        givens={
            "weight": Given("{who}'s weight", "kg", span(48, 96, 2), "{who} weighs {amount}"),
            "rate": Given("{who}'s prescribed rate", "mg/kg", span(4, 15)),
            "daily": Given(
                "{who}'s number of doses a day", "", span(2, 4), "{who} takes {amount} doses a day"
            ),
            "days": Given(
                "the length of {who}'s course", "days", span(3, 14), "{who}'s course lasts {amount}"
            ),
        },
        check=Derived("{who}'s single dose", "mg", lambda weight, rate: weight * rate),
        asked=Derived(
            "{who}'s total for the course",
            "mg",
            lambda weight, rate, daily, days: weight * rate * daily * days,
        ),
        question="How many mg does {who} take over the whole course?",
    ),
    Family(
        name="infusion",
        cast=PEOPLE,
        rules=(
            "Each patient on a drip is prescribed some bags of saline, all of one size, which a "
            "pump delivers at a steady rate with no breaks."
        ),
        givens={
            "bags": Given(
                "the number of bags prescribed for {who}",
                "",
                span(2, 6),
                "{who} is prescribed {amount} bags",
            ),
            "size": Given(
                "{who}'s bag size",
                "mL",
                span(250, 1000, 250),
                "each of {who}'s bags holds {amount}",
            ),
            "given": Given(
                "the volume that {who} has received so far",
                "mL",
                span(50, 450, 25),
                "{who} has received {amount} so far",
            ),
            "rate": Given(
                "{who}'s pump rate", "mL/h", span(50, 200, 25), "{who}'s pump runs at {amount}"
            ),
        },
        check=Derived(
            "the total volume prescribed for {who}", "mL", lambda bags, size: bags * size
        ),
        asked=Derived(
            "the time left on {who}'s drip",
            "hours",
            lambda bags, size, given, rate: (bags * size - given) / rate,
        ),
        question="How many more hours will {who}'s drip take to finish?",
    ),
    Family(
        name="fluid-balance",
        cast=PEOPLE,
        rules=(
            "On today's charts, a patient's total intake is oral intake plus intravenous intake. "
            "Their fluid balance is total intake minus urine output and drain output."
        ),
        givens={
            "oral": Given("{who}'s oral intake", "mL", span(800, 1600, 50)),
            "drip": Given("{who}'s intravenous intake", "mL", span(1000, 2000, 100)),
            "urine": Given("{who}'s urine output", "mL", span(900, 1500, 50)),
            "drain": Given("{who}'s drain output", "mL", span(40, 260, 20)),
        },
        check=Derived("{who}'s total intake", "mL", lambda oral, drip: oral + drip),
        asked=Derived(
            "{who}'s fluid balance",
            "mL",
            lambda oral, drip, urine, drain: oral + drip - urine - drain,
        ),
        question="What is {who}'s fluid balance, in mL?",
    ),
    Family(
        name="cardiac-output",
        cast=PEOPLE,
        rules=(
            "Stroke volume is the heart's filled volume minus its emptied volume. In an exercise "
            "test, the heart rate is the resting rate plus the rise with exercise, and cardiac "
            "output is that heart rate times the stroke volume."
        ),
        givens={
            "filled": Given("{who}'s filled volume", "mL", span(110, 150, 5)),
            "emptied": Given("{who}'s emptied volume", "mL", span(35, 65, 5)),
            "resting": Given("{who}'s resting rate", "bpm", span(56, 84, 2)),
            "rise": Given("{who}'s rise with exercise", "bpm", span(30, 80, 5)),
        },
        check=Derived("{who}'s stroke volume", "mL", lambda filled, emptied: filled - emptied),
        asked=Derived(
            "{who}'s cardiac output",
            "mL/min",
            lambda filled, emptied, resting, rise: (filled - emptied) * (resting + rise),
        ),
        question="What is {who}'s cardiac output in the test, in mL/min?",
    ),
    Family(
        name="screening",
        cast=places("{} Clinic"),
        rules=(
            "Several clinics screen people for an infection. A clinic's detection rate is the "
            "share of its infected people who test positive, and its false alarm rate is the "
            "share of its uninfected people who test positive."
        ),
        givens={
            "infected": Given(
                "the number of infected people screened at {who}",
                "",
                span(40, 240, 20),
                "{who} screens {amount} infected people",
            ),
            "detection": Given("the detection rate at {who}", "%", span(65, 95, 5)),
            "healthy": Given(
                "the number of uninfected people screened at {who}",
                "",
                span(800, 3000, 100),
                "{who} screens {amount} uninfected people",
            ),
            "alarms": Given("the false alarm rate at {who}", "%", span(2, 12)),
        },
        check=Derived(
            "the number of infected people who test positive at {who}",
            "",
            lambda infected, detection: infected * detection / 100,
        ),
        asked=Derived(
            "the total number of positive tests at {who}",
            "people",
            lambda infected, detection, healthy, alarms: (
                (infected * detection + healthy * alarms) / 100
            ),
        ),
        question="How many people in all test positive at {who}?",
    ),
)
