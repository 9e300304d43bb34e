"""Drives `dreamstore serve` with Anthropic's SDK, validating every reply: anthropic_sdk.py DREAMSTORE"""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import anthropic
from anthropic.lib.tools._memories import SessionMemoryStores
from anthropic.types.beta import BetaDream, BetaManagedAgentsSession
from anthropic.types.beta.memory_stores import BetaManagedAgentsPreconditionParam
from anthropic.types.beta.sessions import BetaManagedAgentsMemoryStoreResource

KEY = "test-key"
SAID = "we dropped make deploy, use make ship"
OLD, NEW = "# Deploying\n- Run make deploy.\n", "# Deploying\n- Run make deploy.\n- Run make ship instead.\n"
FINDING = {"kind": "correction", "topic": "deploying", "fact": "Run make ship.", "quotes": [{"event": 0, "text": SAID}]}
EDIT = {"path": "/deploy.md", "text": "- Run make ship instead.", "cite": ["f1"], "why": "renamed"}


class MockModel(BaseHTTPRequestHandler):
    """Speaks the Messages API. A dream's instructions can make it fail or stall."""

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        if "STALL" in request:
            threading.Event().wait()
        answer = {"edits": [EDIT]} if '{\\"edits\\"' in request else {"findings": [FINDING]}
        reply = {
            "content": [{"type": "text", "text": json.dumps(answer)}],
            "usage": {"input_tokens": 9, "output_tokens": 4},
        }
        body = json.dumps({"error": "No credit."} if "FAIL" in request else reply).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def expecting(content: str) -> BetaManagedAgentsPreconditionParam:
    return {"type": "content_sha256", "content_sha256": hashlib.sha256(content.encode()).hexdigest()}


class Sdk(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        model = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), MockModel))
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(model.shutdown)
        command = [sys.argv[1], "--json", "--root", str(self.folder / "root"), "serve", "--listen", "127.0.0.1:0"]
        command += ["--model", "anthropic:mock", "--base-url", f"http://127.0.0.1:{model.server_port}"]
        environment = os.environ | {"DREAMSTORE_API_KEY": KEY, "ANTHROPIC_API_KEY": "mock-key"}
        server = self.enterContext(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        self.addCleanup(server.terminate)
        assert server.stdout
        self.url = json.loads(server.stdout.readline())["url"]
        self.client = self.enterContext(
            anthropic.Anthropic(base_url=self.url, api_key=KEY, _strict_response_validation=True)
        )
        self.stores, self.dreams = self.client.beta.memory_stores, self.client.beta.dreams
        self.memories, self.versions = self.stores.memories, self.stores.memory_versions
        self.store = self.stores.create(name="team", metadata={"a": "1"}).id

    def notes(self, store: str) -> dict[str, str | None]:
        return {item.path: item.content for item in self.memories.list(store, view="full") if item.type == "memory"}

    def test_stores(self) -> None:
        other = self.stores.create(name="other", description="More")
        self.assertEqual(self.stores.retrieve(other.id), other)
        self.assertEqual(self.stores.update(self.store, metadata={"a": None, "b": "2"}).metadata, {"b": "2"})
        self.assertEqual([store.name for store in self.stores.list(limit=1)], ["other", "team"])
        self.assertEqual(
            list(self.stores.list(created_at_gte=other.created_at, created_at_lte=other.created_at)), [other]
        )
        self.assertIsNotNone(self.stores.archive(other.id).archived_at)
        self.assertEqual([len(list(self.stores.list(include_archived=too))) for too in (False, True)], [1, 2])
        self.assertRaises(anthropic.BadRequestError, self.memories.create, other.id, path="/a", content="")
        self.assertEqual(self.stores.delete(other.id).id, other.id)
        self.assertRaises(anthropic.NotFoundError, self.stores.retrieve, other.id)
        self.assertRaises(anthropic.AuthenticationError, self.client.with_options(api_key="no").beta.memory_stores.list)

    def test_memories_and_versions(self) -> None:
        store = self.store
        first = self.memories.create(store, path="/é/a.md", content="one")
        self.assertEqual(self.memories.retrieve(first.id, memory_store_id=store).content, "one")
        self.memories.update(first.id, memory_store_id=store, content="two", precondition=expecting("one"))
        with self.assertRaises(anthropic.ConflictError) as stale:
            self.memories.update(first.id, memory_store_id=store, content="three", precondition=expecting("one"))
        self.assertEqual(stale.exception.response.request.headers["x-stainless-retry-count"], "0")
        self.assertTrue(stale.exception.request_id)
        self.assertRaises(anthropic.ConflictError, self.memories.create, store, path="/é", content="")
        self.memories.create(store, path="/b.md", content="")
        listed = [(item.type, item.path) for item in self.memories.list(store, path_prefix="/", depth=1, limit=1)]
        self.assertEqual(listed, [("memory", "/b.md"), ("memory_prefix", "/é/")])
        self.memories.delete(
            first.id, memory_store_id=store, expected_content_sha256=expecting("two")["content_sha256"]
        )

        self.assertEqual(self.versions.retrieve(first.memory_version_id, memory_store_id=store).content, "one")
        self.assertIsNotNone(self.versions.redact(first.memory_version_id, memory_store_id=store).redacted_by)
        history = self.versions.list(store, memory_id=first.id, created_at_gte=first.created_at, view="full", limit=2)
        expected = [("deleted", None), ("modified", "two"), ("created", None)]
        self.assertEqual([(version.operation, version.content) for version in history], expected)

    def test_folder_sync(self) -> None:
        ids = [self.memories.create(self.store, path=f"/n/{n}.md", content=f"{n}\r\n").id for n in range(130)]
        notes = self.folder / "memory/team/n"

        async def sync() -> None:
            async with anthropic.AsyncAnthropic(
                base_url=self.url, api_key=KEY, _strict_response_validation=True
            ) as client:
                mount = BetaManagedAgentsMemoryStoreResource(
                    type="memory_store", memory_store_id=self.store, name="team"
                )
                folders = SessionMemoryStores(client, workdir=self.folder)
                await folders.download(BetaManagedAgentsSession.model_construct(resources=[mount]))
                self.assertEqual((notes / "129.md").read_bytes(), b"129\r\n")
                for n in range(100, 170):
                    (notes / f"{n}.md").write_text("local")
                (notes / "0.md").unlink()
                self.memories.update(ids[1], memory_store_id=self.store, content="remote")
                self.memories.delete(ids[2], memory_store_id=self.store)
                await folders.finish()

        asyncio.run(sync())
        expected = {f"/n/{n}.md": f"{n}\r\n" if n < 100 else "local" for n in range(3, 170)} | {"/n/1.md": "remote"}
        self.assertEqual(self.notes(self.store), expected)
        self.assertEqual({f"/n/{file.name}": file.read_bytes().decode() for file in notes.iterdir()}, expected)

    def dream(self, **more: Any) -> BetaDream:
        if not self.notes(self.store):
            self.memories.create(self.store, path="/deploy.md", content=OLD)
            events = [{"role": "user", "text": SAID}]
            self.client.post(f"/v1/memory_stores/{self.store}/transcripts/s1", cast_to=object, body={"events": events})
        inputs: Any = [
            {"type": "memory_store", "memory_store_id": self.store},
            {"type": "sessions", "session_ids": ["s1"]},
        ]
        dream = self.dreams.create(inputs=inputs, model="claude-opus-5", **more)
        self.assertEqual((dream.status, dream.outputs, dream.model.id), ("pending", [], "claude-opus-5"))
        return dream

    def ended(self, dream: BetaDream) -> BetaDream:
        deadline = time.monotonic() + 60
        while dream.ended_at is None and time.monotonic() < deadline:
            time.sleep(0.05)
            dream = self.dreams.retrieve(dream.id)
        return dream

    def test_dreams(self) -> None:
        in_place = {"type": "update_existing", "memory_store_id": self.store}
        copied = self.ended(self.dream(instructions="How we ship"))
        self.assertEqual((copied.status, copied.error, copied.usage.output_tokens), ("completed", None, 8))
        self.assertEqual(self.notes(copied.outputs[0].memory_store_id)["/deploy.md"], NEW)

        failed = self.ended(self.dream(instructions="FAIL", output_behavior=in_place))
        self.assertIn("No credit.", failed.error.message if failed.error else "")
        stalled = self.dream(instructions="STALL", output_behavior=in_place)
        self.assertRaises(anthropic.ConflictError, self.dream, output_behavior=in_place)
        self.assertEqual(self.dreams.cancel(stalled.id).status, "canceled")
        self.assertEqual(self.notes(self.store), {"/deploy.md": OLD})

        updated = self.ended(self.dream(output_behavior=in_place))
        self.assertEqual((updated.outputs[0].memory_store_id, self.notes(self.store)["/deploy.md"]), (self.store, NEW))
        self.assertTrue(list(self.versions.list(self.store, session_id=updated.session_id or "")))
        self.assertIsNotNone(self.dreams.archive(failed.id).archived_at)
        self.assertEqual([dream.id for dream in self.dreams.list(limit=1)], [updated.id, stalled.id, copied.id])
        unfinished = self.dreams.list(
            statuses=["failed", "canceled"], include_archived=True, created_at_gt=failed.created_at
        )
        self.assertEqual([dream.id for dream in unfinished], [stalled.id])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
