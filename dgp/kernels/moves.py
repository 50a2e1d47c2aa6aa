"""Edits to a compact graph's structure. They may leave a cycle, which `trace` then reports."""

import numpy as np

from dgp.kernels.chance import below
from dgp.kernels.dag import KEY, NO, NOWHERE, QUESTION, ROOT, YES
from dgp.kernels.jit import step

MOST_GRAFTED = 7


@step
def claim_slot(graph: np.ndarray) -> int:
    """A slot that was free when the structure was last traced."""
    slot = 0
    while graph[slot, KEY]:
        slot += 1
    graph[slot, KEY], graph[slot, ROOT] = 1, 0
    return slot


@step
def remove(graph: np.ndarray, slot: int, kept: int) -> None:
    """Take a test out. What led to it leads on as its `kept` branch did; the other's test hangs below."""
    heir, other = graph[slot, YES + kept], graph[slot, NO - kept]
    heir = other if heir == NOWHERE else heir
    for source in range(len(graph)):
        for field in range(YES, NO + 1):
            if graph[source, field] == slot:
                graph[source, field] = heir
    if heir != NOWHERE:
        graph[heir, ROOT] |= graph[slot, ROOT]
    graph[slot, ROOT] = 0
    for field in range(YES, NO + 1):
        if other != NOWHERE and other != heir and graph[heir, field] == NOWHERE:
            graph[heir, field] = other
            break


@step
def graft(graph: np.ndarray, host: int, donor: np.ndarray, n_donor: int, stream: np.ndarray) -> None:
    """Copy in a donor's test with those below it: as a root if it was one, else on a branch of `host`."""
    top = below(stream, n_donor)
    if below(stream, 2):
        while top and not donor[top, ROOT]:
            top -= 1
    copies = donor[:, KEY]  # the donor is never traced, so its keys are free for this
    for slot in range(n_donor):
        copies[slot] = NOWHERE
    copies[top], n_copied = claim_slot(graph), 1
    for slot in range(top, n_donor):
        if copies[slot] != NOWHERE:
            graph[copies[slot], QUESTION] = donor[slot, QUESTION]
            for field in range(YES, NO + 1):
                target = donor[slot, field]
                if target != NOWHERE and copies[target] == NOWHERE and n_copied < MOST_GRAFTED:
                    copies[target] = claim_slot(graph)
                    n_copied += 1
                graph[copies[slot], field] = NOWHERE if target == NOWHERE else copies[target]
    if donor[top, ROOT] or host == NOWHERE:
        graph[copies[top], ROOT] = 1
    else:
        graph[host, YES + below(stream, 2)] = copies[top]
