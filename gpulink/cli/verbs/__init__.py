"""A module per verb, with `add_arguments(parser)` and `run(args) -> Result | None`.

Only the verb that is asked for is imported. Its docstring opens its `--help`.
"""

VERBS = {
    "evaluate": "how well each index finds hidden links, beside the bounds of its feature",
    "robustness": "how much accuracy each index keeps with missing, spurious or swapped links",
    "study": "evaluate a collection of networks, saving as it goes",
    "capability": "the most that each feature can do on a network, with advice",
    "report": "one web page about a network, to send to a colleague",
    "compare": "one index of a saved study against the others",
    "figures": "draw the figures of a saved study",
    "predict": "list the likeliest missing links",
    "fit": "fit the model behind auto: its accuracy, its features, and a file for later graphs",
    "score": "score given pairs of nodes",
    "community": "the local community of one pair, with each node's internal and external links",
    "info": "describe a network, and what was dropped in reading it",
    "indexes": "list the indexes",
    "doctor": "which device will run, why not the GPU, and the limits in force",
}
