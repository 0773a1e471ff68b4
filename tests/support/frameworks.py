"""Which frameworks this environment is to test, and their telemetry turned off.

The choice is explicit, so that a framework that is missing fails and never skips.
"""

import os

DEFAULT = "strands langchain openai"
CHOSEN = os.environ.get("AGENTNOTIFY_TEST_FRAMEWORKS", DEFAULT).replace(",", " ").split()

os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_TRACKING="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TESTING="true",  # Else a first run collects a trace, and asks whether to send it.
    CREWAI_TRACING_ENABLED="false",
    FASTMCP_CHECK_FOR_UPDATES="off",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LOGFIRE_SEND_TO_LOGFIRE="false",
    NO_GCE_CHECK="true",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)
