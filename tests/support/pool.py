"""Runs four items through a pool of two verifiers workers, as prime-rl does: pool.py URL FOLDER."""

import asyncio
import multiprocessing
import sys
from pathlib import Path

ENVIRONMENT = {"taskset": {"id": "grounding-meter", "n": 4}}


def serve(addresses):
    from verifiers.v1.serve import serve_env

    serve_env(
        max_workers=2,
        elastic=False,
        address="tcp://127.0.0.1:0",
        address_queue=addresses,
        config_data=ENVIRONMENT,
    )


async def evaluate(addresses, url, folder):
    import verifiers.v1 as vf
    from verifiers.v1.serve import EnvClient
    from verifiers.v1.utils.loaders import load_taskset, resolve_env_config
    from verifiers.v1.utils.trace_store import write_episode

    tasks = list(load_taskset(resolve_env_config(ENVIRONMENT).taskset))
    pool = EnvClient(addresses.get(timeout=120))
    await pool.wait_for_server_startup()
    model = vf.EvalClientConfig(base_url=url), "scripted", vf.SamplingConfig()
    episodes = [pool.run(*model, task.data.model_dump(mode="json")) for task in tasks]
    for episode in await asyncio.gather(*episodes):
        write_episode(folder, episode)
    await pool.close()


if __name__ == "__main__":
    processes = multiprocessing.get_context("spawn")
    addresses = processes.Queue()
    server = processes.Process(target=serve, args=(addresses,))
    server.start()
    try:
        asyncio.run(evaluate(addresses, sys.argv[1], Path(sys.argv[2])))
    finally:
        server.terminate()
        server.join()
