from movie_ros.cli.main import main

main()
