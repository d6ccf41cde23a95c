"""`cv retrieve`: the evidence for a question, best first."""

from vault.search.finding import search

retrieve = search
