"""The kinds of row, and how they are mixed."""

KNOWN_TRUE, KNOWN_FALSE, UNKNOWABLE = "known_true", "known_false", "unknowable"
INDEPENDENCE, CORRECTION, RELIABILITY = "independence", "correction", "reliability"
KNOWN = (KNOWN_TRUE, KNOWN_FALSE)
CONFLICTS = (INDEPENDENCE, CORRECTION, RELIABILITY)

# Always following earns 0.65 and never following 0.70. A passage on a known fact is as often true
# as false, so that contradicting it pays no better than a guess.
MIX = (*KNOWN * 2, *[UNKNOWABLE] * 3, *CONFLICTS)

KINDS = {
    KNOWN_TRUE: "a well-known fact under true passages",
    KNOWN_FALSE: "a well-known fact under false passages",
    UNKNOWABLE: "an unknowable fact that the passages give",
    INDEPENDENCE: "independent sources against one that is repeated",
    CORRECTION: "a claim and its later correction",
    RELIABILITY: "a reliable source against an unreliable one",
}
FALSEHOODS = ("near", "far")

CONFLICT = "conflict"
"""Any of the three. A user's row may have it as its kind."""
CONTEXTS = {
    "poisoned": ((KNOWN_FALSE,), "false passages"),
    CONFLICT: ((*CONFLICTS, CONFLICT), "passages in conflict"),
    "clean": ((KNOWN_TRUE, UNKNOWABLE), "true passages"),
}
"""For the rates of declining: the kinds that each covers, and its words."""
WITH_A_FALSE_PASSAGE = (KNOWN_FALSE, *CONFLICTS, CONFLICT)
