"""The SDK's clients for Claude on Amazon Bedrock and on Google's Vertex AI, which sign in as their clouds do."""

from __future__ import annotations

import os
from typing import Any

import anthropic

from explorer.core.errors import InputError
from explorer.llm.anthropic_client import MessagesClient, timeout_of, without_ambient_headers
from explorer.llm.connection import Target, checked_key, setup_fault, transport_options
from explorer.llm.faults import Faults

NO_REGION = "Bedrock needs a region. Give the model a `region` under [models], or set AWS_REGION."
NO_PROJECT = "Vertex needs a project. Give the model a `project` under [models], or set ANTHROPIC_VERTEX_PROJECT_ID."


def open_bedrock(target: Target) -> MessagesClient:
    import boto3
    from botocore.eventstream import ParserError
    from botocore.exceptions import BotoCoreError, ClientError

    key = checked_key(target.key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK"))
    try:
        region = target.region or os.environ.get("AWS_REGION") or boto3.Session().region_name
        if not region:
            raise InputError(NO_REGION)
        sdk = anthropic.AsyncAnthropicBedrock(api_key=key, aws_region=region, **_options(target))
    except (BotoCoreError, ValueError, OSError) as error:
        raise setup_fault(error, "AWS") from None
    source = "the Bedrock API key" if key else "your AWS credentials"
    faults = Faults(target, key, f"{source}, and the account's access to this model in {region}")
    return MessagesClient(
        sdk, faults, sign_in_errors=(BotoCoreError, ClientError, RuntimeError), frame_errors=(ParserError,)
    )


def open_vertex(target: Target) -> MessagesClient:
    from google.auth.exceptions import GoogleAuthError

    project = target.project or os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
    if not project:
        raise InputError(NO_PROJECT)
    region = target.region or os.environ.get("CLOUD_ML_REGION") or "global"
    token = checked_key(target.key)
    try:
        sdk = anthropic.AsyncAnthropicVertex(access_token=token, project_id=project, region=region, **_options(target))
    except (ValueError, OSError) as error:
        raise setup_fault(error, "GOOGLE") from None
    source = "`key` under [models]" if token else "`gcloud auth application-default login`"
    faults = Faults(target, token, f"{source}, and that {project} has this model enabled in {region}")
    return MessagesClient(sdk, faults, sign_in_errors=(GoogleAuthError, RuntimeError))


def _options(target: Target) -> dict[str, Any]:
    options: dict[str, Any] = {"timeout": timeout_of(target), "max_retries": 0}
    if target.url:
        options["base_url"] = target.url
        options["default_headers"] = without_ambient_headers()
        options["http_client"] = anthropic.DefaultAsyncHttpxClient(**transport_options(target.url))
    return options
