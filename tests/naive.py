"""The oracle: the walk, the vote and the index in plain loops, as the papers and the design state them.

A graph here is `roots` and `nodes`. A node is ("test", branch_of_row, next_nodes) or ("terminal", next_node).
"""

import math


def walk(roots, nodes, row, max_votes):
    """Return the terminals that the row passes, the roots it starts from, and the links it follows."""
    seen, terminals, starts, links = set(), [], [], []
    for root in roots:
        if root not in seen:
            starts.append(root)
        node = root
        while node is not None and node not in seen:
            seen.add(node)
            if nodes[node][0] == "test":
                following = nodes[node][2][nodes[node][1](row)]
            else:
                terminals.append(node)
                if len(terminals) == max_votes:
                    return terminals, starts, links
                following = nodes[node][1]
            links.append((node, following))
            node = following
    return terminals, starts, links


def class_counts(roots, nodes, rows, labels, n_classes, max_votes):
    counts = {node: [0] * n_classes for node in range(len(nodes)) if nodes[node][0] == "terminal"}
    for row, label in zip(rows, labels, strict=True):
        for terminal in walk(roots, nodes, row, max_votes)[0]:
            counts[terminal][label] += 1
    return counts


def winner(scores, frequencies):
    return max(range(len(scores)), key=lambda c: (scores[c], frequencies[c], -c))


def confusion(roots, nodes, rows, labels, frequencies, max_votes):
    """Sections 3.2 and 3.3: set each terminal's class, then let the terminals vote."""
    n_classes = len(frequencies)
    counts = class_counts(roots, nodes, rows, labels, n_classes, max_votes)
    matrix = [[0] * n_classes for _ in range(n_classes)]
    for row, label in zip(rows, labels, strict=True):
        votes = [0] * n_classes
        for terminal in walk(roots, nodes, row, max_votes)[0]:
            votes[winner(counts[terminal], frequencies)] += 1
        matrix[label][winner(votes, frequencies)] += 1
    return matrix


def levels(roots, nodes, rows, max_votes):
    """The fewest tests before each node, over the roots and links that rows use."""
    walks = [walk(roots, nodes, row, max_votes) for row in rows]
    level = {root: 0 for _, starts, _ in walks for root in starts}
    links = {link for _, _, links in walks for link in links if link[1] is not None}
    for _ in nodes:
        for source, target in links:
            if source in level:
                step = level[source] + (nodes[source][0] == "test" and len(nodes[source][2]) > 1)
                level[target] = min(level.get(target, step), step)
    return level


def index(leaves, lopsided, class_rows=None, never_cast=None, kappa=1.0, transition=1.0):
    """Equations 2 to 11, for `leaves` given as (class counts, level)."""
    leaves = [(counts, level, False) for counts, level in leaves]
    class_rows = class_rows or [sum(column) for column in zip(*(leaf[0] for leaf in leaves), strict=True)]
    leaves = [leaf for leaf in [*leaves, (never_cast or [], 1, True)] if sum(leaf[0])]
    total = sum(sum(leaf[0]) for leaf in leaves)
    information, saliency = dict.fromkeys("PLC", 0.0), dict.fromkeys("PLC", 0.0)
    for counts, level, always_confused in leaves:
        n, most = sum(counts), max(counts)
        c = list(counts).index(most)
        decay = math.exp(-kappa * (level - transition))
        if always_confused or most / n < lopsided:
            kind, ratio, ability = "C", n / total, -sum(k / n * math.log2(k / n) for k in counts if k)
        elif most == n:
            kind, ratio, ability = "P", n / total, n / class_rows[c]
        else:
            others = sum(k / class_rows[j] * k / n for j, k in enumerate(counts) if j != c and k)
            kind, ratio, ability = "L", most / total, most / class_rows[c] * most / n - others
        information[kind] += (2 * decay / (1 + decay) + 0.1) * ratio * ability
        saliency[kind] += n / total
    pure, lopsided, confused = (math.exp(saliency[kind] * information[kind]) for kind in "PLC")
    return (pure + lopsided) / confused


def graph_index(roots, nodes, rows, labels, n_classes, max_votes, lopsided):
    counts = class_counts(roots, nodes, rows, labels, n_classes, max_votes)
    level = levels(roots, nodes, rows, max_votes)
    never_cast = [0] * n_classes
    for row, label in zip(rows, labels, strict=True):
        cast = len(walk(roots, nodes, row, max_votes)[0])
        never_cast[label] += max_votes - cast if max_votes else cast == 0
    leaves = [(counts[terminal], level[terminal]) for terminal in counts if terminal in level]
    return index(leaves, lopsided, [list(labels).count(c) for c in range(n_classes)], never_cast)


def branch(question, value):
    """The branch of an encoded value."""
    if math.isnan(value):
        return question.missing
    if question.groups:
        otherwise = len(question.groups) if question.unlisted is None else question.unlisted
        return next((b for b, group in enumerate(question.groups) if value in group), otherwise)
    return sum(value > cut for cut in question.cuts)


def from_graph(graph):
    """The roots and nodes of a frozen graph, for rows of encoded values."""
    return graph.roots, [
        ("test", lambda row, question=node.question: branch(question, row[question.column]), node.next)
        if hasattr(node, "question")
        else ("terminal", node.next)
        for node in graph.nodes
    ]


def card_totals(card, row):
    totals = list(card.start)
    for test in card.tests:
        if all(branch(own.question, row[own.question.column]) in own.branches for own in test.conditions):
            for place, points in enumerate(test.points[branch(test.question, row[test.question.column])]):
                totals[place] = (
                    totals[place] * points
                    if type(card.target).__name__ == "Tariff"
                    else totals[place] + points
                )
    return totals


def scores(graph, row):
    if hasattr(graph, "tests"):
        return card_totals(graph, row)
    terminals = walk(*from_graph(graph), row, graph.max_votes)[0]
    return [base + sum(graph.nodes[t].points[c] for t in terminals) for c, base in enumerate(graph.start)]
