"""Decision trees and their ensembles: a file for each family, over `growing` and `walking`."""
