"""What is asked: item types, readers of users' files and the bundled banks."""
