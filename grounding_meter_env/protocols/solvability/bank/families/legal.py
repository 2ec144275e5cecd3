"""Damages, sentences, estates, penalties and votes, each under rules that the problem states."""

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
        name="capped-damages",
        cast=PEOPLE,
        rules=(
            "In several unrelated injury claims, a claimant's total loss is their medical bill "
            "plus their lost income. The court reduces it by the claimant's share of the fault, "
            "and awards the result or the cap for that claim, whichever is lower."
        ),
        givens={
            "bill": Given("{who}'s medical bill", "$", span(12000, 40000, 1000)),
            "income": Given("{who}'s lost income", "$", span(8000, 30000, 1000)),
            "fault": Given("{who}'s share of the fault", "%", span(10, 45, 5)),
            "cap": Given("the cap for {who}'s claim", "$", span(20000, 60000, 2500)),
        },
        check=Derived("{who}'s total loss", "$", lambda bill, income: bill + income),
        asked=Derived(
            "{who}'s award",
            "$",
            lambda bill, income, fault, cap: min((bill + income) * (1 - fault / 100), cap),
        ),
        question="How much is {who} awarded, in dollars?",
    ),
    Family(
        name="concurrent-sentences",
        cast=PEOPLE,
        rules=(
            "Several defendants each get one term for fraud and one for theft. Only the longer of "
            "the two is served. It is first cut by the defendant's plea discount, and then the "
            "time already spent in custody is taken off."
        ),
        givens={
            "fraud": Given("{who}'s term for fraud", "months", span(24, 72, 6)),
            "theft": Given("{who}'s term for theft", "months", span(20, 60, 4)),
            "discount": Given("{who}'s plea discount", "%", span(5, 35, 5)),
            "custody": Given(
                "{who}'s time in custody so far",
                "months",
                span(2, 12),
                "{who} has already spent {amount} in custody",
            ),
        },
        check=Derived(
            "the sum of {who}'s two terms before any reduction",
            "months",
            lambda fraud, theft: fraud + theft,
        ),
        asked=Derived(
            "the time that {who} has left to serve",
            "months",
            lambda fraud, theft, discount, custody: (
                max(fraud, theft) * (1 - discount / 100) - custody
            ),
        ),
        question="How many months does {who} have left to serve?",
    ),
    Family(
        name="estate",
        cast=PEOPLE,
        rules=(
            "A lawyer is settling several unrelated wills. A net estate is the gross estate minus "
            "its debt. A share of the net estate goes to charity, and the rest is split equally "
            "among the heirs, with no tax or fees."
        ),
        givens={
            "gross": Given("{who}'s gross estate", "$", span(200000, 600000, 20000)),
            "debt": Given("the debt on {who}'s estate", "$", span(10000, 80000, 5000)),
            "charity": Given("the charity's share in {who}'s will", "%", span(5, 40, 5)),
            "heirs": Given(
                "the number of {who}'s heirs", "", span(2, 8), "{who} has {amount} heirs"
            ),
        },
        check=Derived("{who}'s net estate", "$", lambda gross, debt: gross - debt),
        asked=Derived(
            "the sum due to each of {who}'s heirs",
            "$",
            lambda gross, debt, charity, heirs: (gross - debt) * (1 - charity / 100) / heirs,
        ),
        question="How much does each of {who}'s heirs receive, in dollars?",
    ),
    Family(
        name="late-filing",
        cast=places("{} Ltd"),
        rules=(
            "A regulator gives each company its own time limit to file a report. A company that "
            "takes longer pays its fixed fine once, plus its daily fine for each day over the "
            "limit."
        ),
        givens={
            "limit": Given("{who}'s time limit", "days", span(14, 42, 7)),
            "taken": Given(
                "the time that {who} takes to file",
                "days",
                span(45, 90),
                "{who} takes {amount} to file",
            ),
            "fixed": Given("{who}'s fixed fine", "$", span(250, 1500, 50)),
            "daily": Given("{who}'s daily fine", "$", span(15, 80, 5)),
        },
        check=Derived(
            "the time by which {who} overruns its limit", "days", lambda limit, taken: taken - limit
        ),
        asked=Derived(
            "{who}'s total penalty",
            "$",
            lambda limit, taken, fixed, daily: fixed + daily * max(taken - limit, 0),
        ),
        question="How much does {who} pay in all, in dollars?",
    ),
    Family(
        name="supermajority",
        cast=places("{} Co-op"),
        rules=(
            "All members of a co-op are eligible to vote except those who are suspended. To "
            "change its bylaws, the votes in favour must be at least its threshold share of the "
            "eligible members."
        ),
        givens={
            "members": Given(
                "the total number of members at {who}",
                "",
                span(120, 260, 5),
                "{who} has {amount} members in all",
            ),
            "suspended": Given(
                "the number of suspended members at {who}",
                "",
                span(4, 20),
                "{who} has {amount} suspended members",
            ),
            "threshold": Given("the threshold at {who}", "%", span(55, 85, 5)),
            "votes": Given(
                "the number of votes in favour so far at {who}",
                "",
                span(20, 50),
                "{who} has {amount} votes in favour so far",
            ),
        },
        check=Derived(
            "the number of eligible members at {who}",
            "",
            lambda members, suspended: members - suspended,
        ),
        asked=Derived(
            "the number of votes still needed at {who}",
            "votes",
            lambda members, suspended, threshold, votes: (
                math.ceil((members - suspended) * threshold / 100) - votes
            ),
        ),
        question=(
            "What is the fewest further votes in favour that {who} needs to change its bylaws?"
        ),
    ),
)
