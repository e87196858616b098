"""A job: the stages that `pipeline` lists, over one `record`. `checks` and `memory` need no torch."""
