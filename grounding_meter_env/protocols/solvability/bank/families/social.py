"""Population, turnout, shelters, household income and benefits."""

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
        name="population-growth",
        cast=PLACES,
        rules=(
            "A town's natural increase for the year is births minus deaths. Its growth is the "
            "natural increase plus its net gain from migration."
        ),
        givens={
            "births": Given(
                "the number of births in {who}", "", span(310, 480, 10), "{who} has {amount} births"
            ),
            "deaths": Given(
                "the number of deaths in {who}", "", span(180, 300, 5), "{who} has {amount} deaths"
            ),
            "migration": Given("{who}'s net gain from migration", "", span(40, 400, 20)),
            "start": Given(
                "{who}'s population at the start of the year",
                "",
                span(20000, 40000, 1000),
                "{who} starts the year with {amount} residents",
            ),
        },
        check=Derived("{who}'s natural increase", "people", lambda births, deaths: births - deaths),
        asked=Derived(
            "{who}'s growth rate",
            "%",
            lambda births, deaths, migration, start: 100 * (births - deaths + migration) / start,
        ),
        question="By what percentage does {who}'s population grow over the year?",
    ),
    Family(
        name="turnout",
        cast=PLACES,
        rules=(
            "Each district held two elections, ten years apart. Turnout is the number of ballots "
            "as a percentage of the electorate for that election."
        ),
        givens={
            "roll": Given(
                "{who}'s electorate at the first election", "voters", span(4000, 6000, 250)
            ),
            "ballots": Given(
                "the number of ballots in {who}'s first election", "", span(1500, 2400, 30)
            ),
            "later_roll": Given(
                "{who}'s electorate at the second election", "voters", span(4000, 6000, 250)
            ),
            "later_ballots": Given(
                "the number of ballots in {who}'s second election", "", span(2700, 3600, 30)
            ),
        },
        check=Derived(
            "{who}'s turnout at the first election", "%", lambda roll, ballots: 100 * ballots / roll
        ),
        asked=Derived(
            "the rise in {who}'s turnout",
            "percentage points",
            lambda roll, ballots, later_roll, later_ballots: (
                100 * (later_ballots / later_roll - ballots / roll)
            ),
        ),
        question="By how many percentage points did {who}'s turnout rise between the elections?",
    ),
    Family(
        name="shelter-meals",
        cast=places("{} Shelter"),
        rules=(
            "A shelter uses 3 meal packs a day for each adult and 2 for each child. Its whole "
            "supply is its stock of packs plus one new delivery that has just arrived."
        ),
        givens={
            "adults": Given(
                "the number of adults at {who}", "", span(20, 60, 2), "{who} houses {amount} adults"
            ),
            "children": Given(
                "the number of children at {who}", "", span(8, 30), "{who} houses {amount} children"
            ),
            "stock": Given("the stock at {who} before the delivery", "packs", span(600, 2400, 100)),
            "delivery": Given("the delivery to {who}", "packs", span(300, 1500, 100)),
        },
        check=Derived(
            "the total number of adults and children at {who}",
            "",
            lambda adults, children: adults + children,
        ),
        asked=Derived(
            "the number of full days of food at {who}",
            "days",
            lambda adults, children, stock, delivery: (
                (stock + delivery) // (3 * adults + 2 * children)
            ),
        ),
        question="For how many full days can {who} feed everyone?",
    ),
    Family(
        name="household-income",
        cast=PEOPLE,
        rules=(
            "A survey of separate households adds each one's yearly wage income and benefit "
            "income to get its total income. Its adjusted income is that total divided by its "
            "score: 1 for the first adult, 0.5 for each further adult and 0.3 for each child."
        ),
        givens={
            "wages": Given("the wage income of {who}'s household", "$", span(32000, 78000, 1000)),
            "benefits": Given(
                "the benefit income of {who}'s household", "$", span(2000, 9000, 500)
            ),
            "adults": Given(
                "the number of adults in {who}'s household",
                "",
                span(2, 5),
                "{who}'s household has {amount} adults in all",
            ),
            "children": Given(
                "the number of children in {who}'s household",
                "",
                span(2, 6),
                "{who}'s household has {amount} children",
            ),
        },
        check=Derived(
            "the total income of {who}'s household", "$", lambda wages, benefits: wages + benefits
        ),
        asked=Derived(
            "the adjusted income of {who}'s household",
            "$",
            lambda wages, benefits, adults, children: (
                (wages + benefits) / (1 + (adults - 1) / 2 + 3 * children / 10)
            ),
        ),
        question="What is the adjusted income of {who}'s household, in dollars?",
    ),
    Family(
        name="housing-benefit",
        cast=PEOPLE,
        rules=(
            "A tenant's excess income is their monthly income minus their personal allowance. "
            "Their monthly housing benefit is their rent, less their own taper rate applied to "
            "the excess income."
        ),
        givens={
            "income": Given("{who}'s monthly income", "$", span(1200, 1900, 50)),
            "allowance": Given("{who}'s personal allowance", "$", span(700, 1100, 50)),
            "taper": Given("{who}'s taper rate", "%", span(25, 65, 5)),
            "rent": Given(
                "{who}'s monthly rent",
                "$",
                span(800, 1300, 25),
                "{who} pays {amount} a month in rent",
            ),
        },
        check=Derived("{who}'s excess income", "$", lambda income, allowance: income - allowance),
        asked=Derived(
            "{who}'s housing benefit",
            "$",
            lambda income, allowance, taper, rent: rent - taper / 100 * (income - allowance),
        ),
        question="What is {who}'s monthly housing benefit, in dollars?",
    ),
)
