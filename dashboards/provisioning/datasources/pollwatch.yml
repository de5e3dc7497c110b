apiVersion: 1
datasources:
  - name: pollwatch
    uid: pollwatch
    type: influxdb
    access: proxy
    url: $POLLWATCH_INFLUX_URL
    jsonData:
      dbName: $POLLWATCH_INFLUX_DATABASE
      httpMode: GET
      httpHeaderName1: Authorization
    secureJsonData:
      httpHeaderValue1: Token $POLLWATCH_INFLUX_TOKEN
