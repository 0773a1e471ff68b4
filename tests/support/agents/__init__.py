"""One real agent per framework, behind one interface. Each imports its framework when built."""

from ..frameworks import CHOSEN
from .agent_framework import AgentFramework
from .claude_agent_sdk import ClaudeAgent
from .crewai import CrewAI, CrewAIAsync, CrewAIText
from .dreadnode import Dreadnode
from .google_adk import GoogleADK, GoogleADKAsync
from .langchain import DeepAgent, LangChain, LangChainAsync, LangGraph, LangGraphAsync
from .llama_index import LlamaIndex
from .openai_agents import OpenAIAgents, OpenAIAgentsAsync
from .pydantic_ai import PydanticAI, PydanticAIAsync
from .smolagents import CodeAgent, ToolCallingAgent
from .strands import Strands, StrandsAsync

EVERY_KIT = [
    *(Strands, StrandsAsync, LangChain, LangChainAsync, LangGraph, LangGraphAsync),
    *(OpenAIAgents, OpenAIAgentsAsync, PydanticAI, PydanticAIAsync, ToolCallingAgent, CodeAgent),
    *(GoogleADK, GoogleADKAsync, Dreadnode, CrewAI, CrewAIAsync, CrewAIText),
    *(DeepAgent, AgentFramework, LlamaIndex, ClaudeAgent),
]
KITS = [kit for kit in EVERY_KIT if kit.extra in CHOSEN]


def kits_that(test):
    """Run a test for the kits that have a feature. With none here, it is no test at all."""
    import pytest

    if not (kinds := list(filter(test, KITS))):
        return lambda function: None
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def is_first_of_its_extra(kind):
    return kind is next(kit for kit in EVERY_KIT if kit.extra == kind.extra)
