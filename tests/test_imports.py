"""No module imports itself by way of others. Imports in functions, and those only for types, count too."""

from graphlib import TopologicalSorter

import grimp

from agent import agents


def test_no_modules_import_each_other():
    graph = grimp.build_graph("agent", "backup", "cv_cli", "service", "shellhooks", "vault", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    for agent in agents.all_agents():  # these classes are imported by their names
        named = filter(None, (agent.reader_class, agent.writer_class))
        imports[f"agent.agents.{agent.name}"] |= {path.rpartition(".")[0] for path in named}
    assert "vault.paths" in imports["vault.files"]
    TopologicalSorter(imports).prepare()  # its CycleError names the modules of a cycle
