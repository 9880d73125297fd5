language: typescript
app: node --import tsx main.ts
