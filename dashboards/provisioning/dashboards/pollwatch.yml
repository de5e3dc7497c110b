apiVersion: 1
providers:
  - name: pollwatch
    folder: pollwatch
    folderUid: pollwatch
    type: file
    options:
      path: /etc/pollwatch/dashboards
