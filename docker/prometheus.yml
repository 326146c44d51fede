scrape_configs:
  - job_name: gazestate
    scrape_interval: 5s
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["gazestate:8765"]
