"""The stacked model behind `index="auto"`: trees and a logistic regression over many inputs."""
