from wattmark.models.graph import Graph
from wattmark.submissions.scripts.runtime import best_providers, open_session


def test_an_accelerator_comes_first_and_a_remote_provider_never():
    available = ["AzureExecutionProvider", "CPUExecutionProvider", "CUDAExecutionProvider"]
    assert best_providers(available) == ["CUDAExecutionProvider", "CPUExecutionProvider"]


def test_idle_threads_do_not_spin():
    graph = Graph("relu", (1,))
    session = open_session(graph.model({graph.relu(graph.input): (1,)}).SerializeToString())
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
