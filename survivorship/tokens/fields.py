"""The names under which logs keep each fact about a call. Each is a pattern, best first."""

from __future__ import annotations

from ..reading.error_classes import CLASS_COLUMNS

#: What may come before a name: an object that holds the counts, the request or the caller's tags.
_USAGE = "(response|metadata)?(usage|usage_object|usage_metadata|token_usage|input|output)?"
_REQUEST = """(request|params|parameters|kwargs|inputs|model_parameters|invocation_params
    |proxy_server_request|input.inputBodyJson)?(body)?"""
_SETTINGS = "(config|generation_config|inference_config|text_generation_config|options)?"
_TAGS = "(metadata|meta|extra|tags|request_metadata|request|request.metadata)?"


def _under(holder: str, names: str) -> str:
    holder = "".join(holder.split())
    return " ".join(f"{holder}{name}" for name in names.split())


#: One log may mix providers, so each row takes the first of a count's columns that it fills.
COUNTS = {
    "output_tokens": _under(
        _USAGE,
        """output_tokens completion_tokens (output|candidates)_token_count eval_count
        generated_tokens tokens_(out|completion)""",
    ),
    "reasoning_tokens": _under(
        _USAGE,
        """((completion|output)_tokens?_details)?(reasoning|thinking)_tokens
        thoughts_token_count output_token_details.reasoning""",
    ),
    "max_tokens": _under(
        _REQUEST + _SETTINGS, "max_(completion|output|new)_tokens max_tokens num_predict"
    )
    + " cap",
    "input_tokens": _under(_USAGE, "(prompt|input)_tokens (prompt|input)_token_count"),
    "cache_read_tokens": _under(
        _USAGE, "cache_read(_input)?_tokens (prompt_tokens_details)?cached(_input)?_tokens"
    ),
    "cache_write_tokens": _under(_USAGE, "cache_(write|creation)(_input)?_tokens"),
    "total_tokens": _under(_USAGE, "total_tokens total_token_count"),
}
IDS = {
    "call_id": "call_id response_id generation_id completion_id id",
    "request_id": _under(_TAGS, "(original|parent)_request_id request_id") + " custom_id",
    "prompt_id": _under(_TAGS, "prompt_(id|hash|key) (question|problem|example|item)_id"),
    "job_id": _under(_TAGS, "(job|task|run|trace|session|conversation)_id"),
}
_ERROR_CLASS = f"{CLASS_COLUMNS} (metadata)?error_information.error_class error"
OTHERS = {
    "model": "model model_name model_id request.model",
    "finish_reason": "finish_reasons? stop_reason done_reason",
    "error": _ERROR_CLASS,
    "weight": "weight",
    "attempt": _under(_TAGS, "attempt(_number|_no)? try_number retry(_count|_number)?"),
    # It only tells apart calls that share an id.
    "_time": "(response)?created(_at)? start_time timestamp",
}
FIELDS = COUNTS | IDS | OTHERS

#: A value in one of these says that the call failed. Their text is never kept.
ERRORS = f"{_ERROR_CLASS} error_(str|message) exception"
STATUSES = "status (http_)?status_code http_status"
#: The fields that a database or a CSV file may hold as JSON text.
OBJECTS = "usage metadata request params model_parameters proxy_server_request"
