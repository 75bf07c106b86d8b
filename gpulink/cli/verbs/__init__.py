"""The verbs of the command line, such as `predict`.

Each is a module with `add_arguments(parser)` and `run(args) -> Result | None`, whose docstring opens its
`--help`. Only the verb that is asked for is imported.
"""

VERBS = {
    "evaluate": "how well each index finds hidden links, beside the bounds of its feature",
    "robustness": "how much accuracy each index keeps with missing, spurious or swapped links",
    "study": "evaluate a collection of networks, and save the results as they come",
    "capability": "the best accuracy that each topological feature allows, with advice",
    "report": "write one web page about a network, to send to a colleague",
    "means": "the means of a saved study, over all its networks or by group",
    "compare": "rank the indexes of a saved study, or test one against the others",
    "figures": "draw the figures of a saved study",
    "predict": "list the likeliest missing links",
    "fit": "fit the model that auto uses, report its accuracy, and save it for later graphs",
    "score": "score given pairs of nodes",
    "community": "the local community of one pair, with each node's internal and external links",
    "info": "describe a network, and what was dropped in reading it",
    "indexes": "list the indexes",
    "doctor": "show the device that will be used, any problem with the GPU, and the resource limits",
}
