<?xml version="1.0" encoding="UTF-8"?>
<!-- This hides Hadoop's file of the same name. Spark copies every setting for each file that it reads. -->
<configuration/>
