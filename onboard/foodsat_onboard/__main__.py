from foodsat_onboard.cli import main

main()
