from service.follow import rules
from service.setup.step import Step


class Follow(Step):
    order = 40
    flag = "follow-all"
    help = "capture agents started without cv, in every project"
    question = "Also capture agents that start without cv, such as from an editor?"

    def changes(self) -> list[str]:
        return [] if rules.Rules().all_since else ["Follow agents in every project, from now on"]

    def apply(self) -> list[str]:
        rules.follow_all()
        return ["Agents are followed in every project while the service runs. `cv follow --help` has exclusions."]

    def removals(self) -> list[str]:
        return ["Stop following agents"] if rules.Rules().earliest else []

    def undo(self) -> None:
        rules.stop_all()


STEP = Follow()
