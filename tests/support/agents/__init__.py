"""One real agent per framework, behind one interface. Each imports its framework when built."""

from ..frameworks import CHOSEN
from .crewai import CrewAI, CrewAIAsync, CrewAIText
from .dreadnode import Dreadnode
from .google_adk import GoogleADK, GoogleADKAsync
from .langchain import LangChain, LangChainAsync, LangGraph, LangGraphAsync
from .openai_agents import OpenAIAgents, OpenAIAgentsAsync
from .pydantic_ai import PydanticAI, PydanticAIAsync
from .smolagents import CodeAgent, ToolCallingAgent
from .strands import Strands, StrandsAsync

EVERY_KIT = [
    *(Strands, StrandsAsync, LangChain, LangChainAsync, LangGraph, LangGraphAsync),
    *(OpenAIAgents, OpenAIAgentsAsync, PydanticAI, PydanticAIAsync, ToolCallingAgent, CodeAgent),
    *(GoogleADK, GoogleADKAsync, Dreadnode, CrewAI, CrewAIAsync, CrewAIText),
]
KITS = [kit for kit in EVERY_KIT if kit.extra in CHOSEN]


def kits_that(test):
    """Run a test for the kits that have a feature. With none here, it is no test at all."""
    import pytest

    if not (kinds := list(filter(test, KITS))):
        return lambda function: None
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)
