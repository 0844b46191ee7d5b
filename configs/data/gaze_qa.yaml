# Task 1 of Zhang & Hollenstein (2024), with its measured total reading time.
name: gaze_qa
task: span
