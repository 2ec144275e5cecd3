from hypothesis import given
from hypothesis import strategies as st

from grounding_meter_env.models.local.tree import MAX_NODES, MAX_READS, Query, pack


@st.composite
def a_query(draw):
    tokens = tuple(draw(st.lists(st.integers(0, 2), min_size=1, max_size=12)))
    return Query(tokens, draw(st.integers(1, len(tokens))))


QUERIES, LIMITS = st.lists(a_query(), max_size=12), st.integers(0, 40)


@given(QUERIES, LIMITS)
def test_a_read_node_sees_its_own_prompt_in_order_and_nothing_else(queries, limit):
    for tree in pack(queries, limit):
        sees = tree.sees()
        for query, nodes in tree.reads.items():
            assert len(nodes) == query.reads
            for length, node in enumerate(nodes, len(query.tokens) - query.reads + 1):
                seen = sees[node].nonzero().flatten().tolist()
                assert tuple(tree.tokens[n] for n in seen) == query.tokens[:length]
                assert [tree.depths[n] for n in seen] == list(range(length))


@given(QUERIES, LIMITS)
def test_each_distinct_query_is_in_one_tree_and_each_prefix_is_one_node(queries, limit):
    trees = list(pack(queries * 2, limit))
    packed = [query for tree in trees for query in tree.reads]
    assert len(packed) == len(set(queries))
    assert set(packed) == set(queries)
    for tree in trees:
        prefixes = {q.tokens[: n + 1] for q in tree.reads for n in range(len(q.tokens))}
        assert len(tree.tokens) == len(prefixes)


@given(QUERIES, LIMITS)
def test_only_a_lone_query_may_pass_the_limit(queries, limit):
    for tree in pack(queries, limit):
        assert len(tree.tokens) <= limit or len(tree.reads) == 1


@given(QUERIES, a_query())
def test_the_nodes_that_a_kept_prefix_covers_spell_it_and_are_not_read(queries, kept):
    for tree in pack(queries):
        covered = tree.opens_with(kept.tokens)
        assert tuple(tree.tokens[:covered]) == kept.tokens[:covered]
        assert tree.depths[:covered] == list(range(covered))
        assert all(min(read) >= covered for read in tree.reads.values())


def test_long_passages_keep_packs_bounded():
    passage = tuple(range(1500))
    queries = [Query((*passage, *[branch] * 900)) for branch in range(26)]
    sizes = [len(tree.tokens) for tree in pack(queries)]
    assert max(sizes) <= MAX_NODES
    assert sum(sizes) < sum(len(query.tokens) for query in queries)


def test_long_options_keep_the_logits_bounded():
    queries = [Query((*range(1000), *[branch] * 100), reads=100) for branch in range(26)]
    assert all(sum(map(len, tree.reads.values())) <= MAX_READS for tree in pack(queries))
