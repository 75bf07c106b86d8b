"""Tables S1 to S3 of Zhang, Wang, Wang, Zeng & Xiao, "Measuring the robustness of link prediction algorithms
under noisy environment" (Scientific Reports, 2016). published.csv holds their figures."""
