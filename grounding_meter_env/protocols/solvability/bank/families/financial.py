"""Costs, interest, pay, exchange and depreciation."""

import math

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
        name="break-even",
        cast=places("{} Bakery"),
        rules=(
            "A bakery's fixed cost for the month is its rent plus its wage bill. Its only other "
            "cost is the ingredients for each cake, and cakes are all that it sells."
        ),
        givens={
            "rent": Given(
                "the monthly rent at {who}",
                "$",
                span(1200, 3600, 100),
                "{who} pays {amount} a month in rent",
            ),
            "wages": Given("the monthly wage bill at {who}", "$", span(4000, 9000, 250)),
            "price": Given(
                "the price of a cake at {who}",
                "$",
                span(22, 45),
                "{who} sells each cake for {amount}",
            ),
            "cost": Given("the ingredient cost per cake at {who}", "$", span(5, 14)),
        },
        check=Derived("the monthly fixed cost at {who}", "$", lambda rent, wages: rent + wages),
        asked=Derived(
            "the break-even number of cakes at {who}",
            "cakes",
            lambda rent, wages, price, cost: math.ceil((rent + wages) / (price - cost)),
        ),
        question=(
            "What is the fewest whole cakes that {who} must sell in a month to cover all its costs?"
        ),
    ),
    Family(
        name="compound-interest",
        cast=PEOPLE,
        rules=(
            "Some savers each buy a different two-year bond, with its own fee and rates. The fee "
            "comes out of the deposit, and the rest is invested. Interest is added at the end of "
            "each year, at that year's rate, on the whole balance."
        ),
        givens={
            "deposit": Given(
                "{who}'s deposit", "$", span(2000, 12000, 500), "{who} deposits {amount}"
            ),
            "fee": Given(
                "{who}'s fee", "$", span(25, 200, 25), "{who} is charged a fee of {amount}"
            ),
            "first": Given("{who}'s first-year rate", "%", span(2, 8)),
            "second": Given("{who}'s second-year rate", "%", span(2, 8)),
        },
        check=Derived(
            "the sum invested for {who} after the fee", "$", lambda deposit, fee: deposit - fee
        ),
        asked=Derived(
            "{who}'s final balance",
            "$",
            lambda deposit, fee, first, second: (
                (deposit - fee) * (1 + first / 100) * (1 + second / 100)
            ),
        ),
        question="What is {who}'s balance after the two years, in dollars?",
    ),
    Family(
        name="overtime",
        cast=PEOPLE,
        rules=(
            "A warehouse adds up each worker's weekday and weekend time for the week. It pays the "
            "first 40 hours at the worker's basic hourly rate, and any further hours at their "
            "overtime hourly rate."
        ),
        givens={
            "weekdays": Given(
                "{who}'s weekday working time",
                "hours",
                span(36, 46),
                "{who} works {amount} on weekdays",
            ),
            "weekend": Given(
                "{who}'s weekend working time",
                "hours",
                span(6, 14),
                "{who} works {amount} at the weekend",
            ),
            "basic": Given("{who}'s basic hourly rate", "$", span(16, 25)),
            "extra": Given("{who}'s overtime hourly rate", "$", span(27, 40)),
        },
        check=Derived(
            "{who}'s total time for the week", "hours", lambda weekdays, weekend: weekdays + weekend
        ),
        asked=Derived(
            "{who}'s pay for the week",
            "$",
            lambda weekdays, weekend, basic, extra: (
                min(weekdays + weekend, 40) * basic + max(weekdays + weekend - 40, 0) * extra
            ),
        ),
        question="What is {who}'s pay for the week, in dollars?",
    ),
    Family(
        name="currency-exchange",
        cast=PEOPLE,
        rules=(
            "Some travellers each hand over dollars at a different exchange desk. The desk keeps "
            "a percentage as commission and changes the rest into pesos, which are the "
            "traveller's only pesos."
        ),
        givens={
            "dollars": Given(
                "the sum that {who} hands over",
                "$",
                span(400, 1500, 100),
                "{who} hands over {amount}",
            ),
            "commission": Given("{who}'s commission rate", "%", span(2, 8)),
            "rate": Given(
                "the number of pesos that {who} gets for a dollar",
                "",
                span(16, 23),
                "{who} gets {amount} pesos for a dollar",
            ),
            "spent": Given(
                "{who}'s spending on the trip",
                "pesos",
                span(1500, 5500, 250),
                "{who} spends {amount} on the trip",
            ),
        },
        check=Derived(
            "the commission that {who} pays",
            "$",
            lambda dollars, commission: dollars * commission / 100,
        ),
        asked=Derived(
            "the sum that {who} has left",
            "pesos",
            lambda dollars, commission, rate, spent: (
                dollars * (1 - commission / 100) * rate - spent
            ),
        ),
        question="How many pesos does {who} have left after the trip?",
    ),
    Family(
        name="depreciation",
        cast=places("{} Farm"),
        rules=(
            "Each farm owns one tractor. Its book value falls by the same amount every year, from "
            "its purchase price when new to its scrap value at the end of its working life."
        ),
        givens={
            "price": Given("the purchase price of {who}'s tractor", "$", span(40000, 90000, 2000)),
            "scrap": Given("the scrap value of {who}'s tractor", "$", span(3000, 12000, 1000)),
            "life": Given("the working life of {who}'s tractor", "years", span(10, 20)),
            "age": Given(
                "the age of {who}'s tractor", "years", span(2, 9), "{who}'s tractor is {amount} old"
            ),
        },
        check=Derived(
            "the fall in book value over the whole working life of {who}'s tractor",
            "$",
            lambda price, scrap: price - scrap,
        ),
        asked=Derived(
            "the present book value of {who}'s tractor",
            "$",
            lambda price, scrap, life, age: price - (price - scrap) * age / life,
        ),
        question="What is the book value of {who}'s tractor now, in dollars?",
    ),
)
