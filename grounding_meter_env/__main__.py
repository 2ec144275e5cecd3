from grounding_meter_env.cli import main

main()
