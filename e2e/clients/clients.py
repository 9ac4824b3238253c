"""OpenAI's Python client against a running turngate. e2e/examples_clients_test.go starts it, and describes its agent."""

import json
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import openai
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam

STAND_IN = os.environ["STAND_IN_URL"]
client = openai.OpenAI(base_url=os.environ["TURNGATE_URL"] + "/v1", api_key=os.environ["TURNGATE_TOKEN"])
front = client.with_options(base_url=os.environ["FRONT_URL"] + "/v1")


def user(text: str) -> ChatCompletionMessageParam:
    return {"role": "user", "content": text}


def ask(conversation: str, messages: list[ChatCompletionMessageParam], via: openai.OpenAI = client) -> str | None:
    return via.chat.completions.create(model="any", user=conversation, messages=messages).choices[0].message.content


class Completions(unittest.TestCase):
    def test_a_burst_gets_one_answer_and_the_next_is_streamed(self) -> None:
        messages: list[ChatCompletionMessageParam] = [{"role": "system", "content": "Be brief."}, user("slowly")]
        with ThreadPoolExecutor() as pool:
            first = pool.submit(ask, "py", messages.copy())
            urlopen(STAND_IN + "/thinking/py").close()
            messages.append(user("now"))
            answer = ask("py", messages)
        self.assertEqual((first.result(), answer), ("", "Be brief.||slowly\nnow"))

        messages += [{"role": "assistant", "content": answer}, user("more")]
        stream = client.chat.completions.create(model="any", user="py", messages=messages, stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
        self.assertEqual(text, "Be brief.|user,user,assistant|more")

    def test_a_retry_doubles_nothing(self) -> None:
        flaky = client.with_options(base_url=STAND_IN + "/flaky/v1")
        self.assertEqual(ask("py-retry", [user("hi")], flaky), "||hi")

    def test_errors_are_shown(self) -> None:
        with self.assertRaisesRegex(openai.BadRequestError, "cannot be given") as refused:
            client.chat.completions.create(model="any", user="py-error", messages=[user("hi")], n=2)
        self.assertEqual(refused.exception.type, "invalid_request_error")
        with self.assertRaisesRegex(openai.APIStatusError, "the turn failed"):
            ask("py-error", [user("fail")])
        with self.assertRaises(openai.AuthenticationError):
            ask("py-error", [user("hi")], client.with_options(api_key="wrong"))


class InFrontOfAModel(unittest.TestCase):
    def test_only_the_tool_call_of_the_corrected_request_is_run(self) -> None:
        tool: ChatCompletionFunctionToolParam = {"type": "function", "function": {"name": "book"}}
        booked: list[int] = []

        def run(messages: list[ChatCompletionMessageParam]) -> str | None:
            while True:
                answer = front.chat.completions.create(model="any", user="py-tools", messages=messages, tools=[tool])
                message = answer.choices[0].message
                if not message.tool_calls:
                    return message.content
                messages.append(json.loads(message.to_json()))
                for call in message.tool_calls:
                    assert call.type == "function"
                    booked.append(json.loads(call.function.arguments)["people"])
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": f"booked for {booked[-1]}"})

        with ThreadPoolExecutor() as pool:
            first = pool.submit(run, [user("slowly book for 2")])
            urlopen(STAND_IN + "/thinking/py-tools").close()
            second = run([user("slowly book for 2"), user("no, for 4")])
        self.assertEqual((first.result(), second, booked), ("", "booked for 4", [4]))

    def test_parameters_reach_the_model_that_is_listed(self) -> None:
        self.assertEqual([model.id for model in front.models.list()], ["gpt-1"])
        answer = front.chat.completions.create(
            model="any", messages=[user("hi")], temperature=0.5, response_format={"type": "json_object"}
        )
        self.assertEqual((answer.model, answer.choices[0].message.content), ("gpt-1-0613", "0.5|json_object|hi"))

    def test_the_models_refusal_is_a_bad_request(self) -> None:
        with self.assertRaisesRegex(openai.BadRequestError, "followed by its result"):
            ask("py-refused", [{"role": "tool", "tool_call_id": "none", "content": "4"}], front)


if __name__ == "__main__":
    unittest.main()
