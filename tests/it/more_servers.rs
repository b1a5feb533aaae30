//! The logs and metrics of llama.cpp and TGI, and AIPerf's scrapes.
